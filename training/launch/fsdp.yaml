# Pretraining with BERT's layers sharded over the GPUs. The concept table stays whole on each.
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
num_machines: 1
num_processes: 8
mixed_precision: bf16
fsdp_config:
  fsdp_version: 2
  fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP
  # Not BertEmbeddings: the embedding table is also read from outside it, by the decoder and the graph network.
  # For another encoder, name its layer: RobertaLayer, ModernBertEncoderLayer and so on.
  fsdp_transformer_layer_cls_to_wrap: BertLayer
  fsdp_reshard_after_forward: true
  fsdp_state_dict_type: FULL_STATE_DICT
  fsdp_cpu_ram_efficient_loading: false
