#!/usr/bin/env bash
# The paper's pretraining on two machines of eight GPUs. From a clone:
#
#     sbatch training/launch/pretrain.slurm --model_name_or_path M --knowledge KB --corpus PATH... --output_dir OUT
#
# OUT and $GRAFTBERT_CACHE belong on storage that the machines share. A requeued job resumes by itself.
#SBATCH --job-name=graftbert
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=32
#SBATCH --time=24:00:00
#SBATCH --requeue
set -euo pipefail

FIRST_MACHINE=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
export FIRST_MACHINE

# In single quotes, so that each machine puts in its own rank.
srun --kill-on-bad-exit bash -c 'accelerate launch --config_file training/launch/ddp.yaml \
    --num_machines "$SLURM_NNODES" --num_processes "$((SLURM_NNODES * SLURM_GPUS_ON_NODE))" \
    --machine_rank "$SLURM_NODEID" --main_process_ip "$FIRST_MACHINE" --main_process_port 29500 \
    -m graftbert.training.pretrain --preset paper --save_steps 100 --dataloader_num_workers 3 \
    --resume_from_checkpoint "$@"' launch "$@"
