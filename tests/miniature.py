"""A BERT small enough to train in a test."""

import string

import torch
from transformers import BertConfig, BertForPreTraining, BertTokenizer

TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"
WORDS = "the a of in and with was is heart failure renal blood pressure low patient ##ine ##tion ##sis ##itis ##ia"


def write_bert(folder, cased=False):
    characters = (string.ascii_letters if cased else string.ascii_lowercase) + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *characters]
    pieces = dict.fromkeys([*pieces, *(f"##{character}" for character in characters), *WORDS.split()])
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    BertTokenizer(vocab=vocabulary, do_lower_case=not cased).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    BertForPreTraining(BertConfig(vocab_size=len(vocabulary), initializer_range=0.1, **shape)).save_pretrained(folder)
    return folder


def perturb(model, size=0.1):
    """Move every weight, so that modules that start as the identity or at zero take part."""
    torch.manual_seed(1)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(size * torch.randn_like(parameter))
    return model
