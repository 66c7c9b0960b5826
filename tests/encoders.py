"""A small random model of each family of encoders, with that family's kind of tokenizer."""

import string

import torch
import transformers
from miniature import WORDS, write_bert
from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

FAMILIES = ["bert", "roberta", "xlm-roberta", "distilbert", "deberta-v2", "electra", "mpnet", "modernbert"]
WITH_SDPA = set(FAMILIES) - {"deberta-v2", "mpnet"}
POSITIONS = 130
_WORDS = [word for word in WORDS.split() if not word.startswith("##")]
_SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
_OWN_SETTINGS = {
    "roberta": {"type_vocab_size": 1},
    "xlm-roberta": {"type_vocab_size": 1},
    "distilbert": {"hidden_dim": 64},
    "deberta-v2": {"relative_attention": True, "position_biased_input": False, "pos_att_type": ["p2c", "c2p"]},
    "electra": {"embedding_size": 16},
    "modernbert": {"local_attention": 8, "global_attn_every_n_layers": 2},
}


def _byte_pairs(special):
    """Every byte, some words with their space, and `),`, which holds two words."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    whole = [*(f"Ġ{word}" for word in _WORDS), *(f"Ġ{letter}" for letter in string.ascii_letters), "),"]
    merges = list(dict.fromkeys((word[:end], word[end]) for word in whole for end in range(1, len(word))))
    return {piece: n for n, piece in enumerate([*special, *alphabet, *map("".join, merges)])}, merges


def _unigrams(special):
    characters = string.ascii_letters + string.digits + string.punctuation + "▁éü高血压"
    return [(piece, -1.0) for piece in [*special, *characters, "),", *(f"▁{word}" for word in [*_WORDS, "("])]]


def _modern_tokenizer():
    """It leaves a piece's space in its offsets, composes accents, and has a token for two spaces."""
    vocabulary, merges = _byte_pairs(["[UNK]", "[CLS]", "[SEP]", "[PAD]"])
    backend = Tokenizer(models.BPE(vocabulary, merges))
    backend.normalizer, backend.decoder = normalizers.NFC(), decoders.ByteLevel()
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B [SEP]", [("[CLS]", 1), ("[SEP]", 2)]
    )
    backend.add_tokens(["  "])
    named = {f"{name}_token": f"[{name.upper()}]" for name in ("unk", "cls", "sep", "pad")}
    return transformers.TokenizersBackend(
        tokenizer_object=backend, mask_token=AddedToken("[MASK]", lstrip=True), **named
    )


def tokenizer_of(family, folder):
    angled = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    if family == "roberta":
        return transformers.RobertaTokenizer(*_byte_pairs(angled), mask_token=AddedToken("<mask>", lstrip=True))
    if family == "xlm-roberta":
        return transformers.XLMRobertaTokenizer(vocab=_unigrams(angled))
    if family == "deberta-v2":
        return transformers.DebertaV2Tokenizer(vocab=_unigrams(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]))
    if family == "modernbert":
        return _modern_tokenizer()
    vocabulary = transformers.AutoTokenizer.from_pretrained(write_bert(folder)).get_vocab()
    if family == "mpnet":
        renamed = {"[PAD]": "<s>", "[UNK]": "<pad>", "[CLS]": "</s>", "[SEP]": "[UNK]", "[MASK]": "<mask>"}
        return transformers.MPNetTokenizer(vocab={renamed.get(piece, piece): n for piece, n in vocabulary.items()})
    return (transformers.DistilBertTokenizer if family == "distilbert" else transformers.BertTokenizer)(vocabulary)


def write_encoder(family, folder, tokenizer=None, **settings):
    """With its head for masked words. No weight is left at 0 or 1, so that a lost one is noticed."""
    tokenizer = tokenizer_of(tokenizer or family, folder)
    tokenizer.save_pretrained(folder)
    special = dict.fromkeys(["bos_token_id", "cls_token_id"], tokenizer.cls_token_id)
    special |= dict.fromkeys(["eos_token_id", "sep_token_id"], tokenizer.sep_token_id)
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        **{"max_position_embeddings": POSITIONS, **special, **_SHAPE, **_OWN_SETTINGS.get(family, {}), **settings},
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForMaskedLM.from_config(config)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    model.save_pretrained(folder)
    return folder
