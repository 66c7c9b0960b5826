import re
from pathlib import Path

from huggingface_hub import ModelCard

ROOT = Path(__file__).parents[2]


def python_blocks(text):
    return "\n".join(re.findall(r"```python\n(.*?)```", text, flags=re.DOTALL))


def test_the_card_states_the_scores_and_sources_and_its_snippet_runs(tagger, capsys):
    card = ModelCard.load(tagger / "README.md")
    assert card.data.pipeline_tag == "token-classification" and "enhanced-bert" in card.data.tags
    assert re.search(r"\| test \| [01]\.\d{4} \|", card.text) and "| ontology |" in card.text
    exec(python_blocks(card.text).replace("THIS_FOLDER_OR_REPO", str(tagger)), {})
    assert "'word': 'hypotension'" in capsys.readouterr().out


def test_the_examples_in_the_docs_run(tagger, capsys):
    for page in ("README.md", "docs/models.md"):
        exec(python_blocks((ROOT / page).read_text(encoding="utf-8")).replace('"out"', repr(str(tagger))), {})
        assert "'word': 'hypotension'" in capsys.readouterr().out
