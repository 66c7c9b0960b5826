"""Settings files, and what they share with study files."""

import json

import pytest

from graftbert.data_scripts import InputError
from graftbert.training.core.dataclass_parser import DataclassParser
from graftbert.training.finetuning.run import OPTION_GROUPS
from graftbert.training.studies.study_file import read_study

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.fixture(scope="module")
def parser():
    return DataclassParser(OPTION_GROUPS, prog="graftbert", description="", usage="")


@pytest.fixture
def options(parser, tmp_path):
    def options(text, name="run.yaml", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return vars(parser.parse([str(tmp_path / name)], settings_file=True))

    return options


@pytest.mark.parametrize(
    "word",
    ["no", "Yes", "on", "OFF", "false", "null", "NULL", "010", "0x1F", "1.10", "1e3", "12:30", "2024-13-45", "="],
)
def test_a_word_stays_as_it_was_typed(options, word):
    found = options(f"negative_label: {word}\nlabel_names: [{word}]\n")
    assert found == {"negative_label": word, "label_names": [word]}


def test_other_options_read_their_own_types(options):
    found = options(
        "bf16: no\nfp16: true\ntf32: off\ncrf: On\nresume_from_checkpoint: yes\n"
        "eval_strategy: no\nsave_strategy: false\n"
        "seed: 010\nmax_grad_norm: .inf\nmax_steps: null\nnegative_label: ~\nrun_name: no\noutput_dir: 1.10\n"
        "lr_scheduler_kwargs: {a: 1e-6, b: [2, no], c: '3', d: null, e: max}\n"
    )
    assert json.loads(found.pop("lr_scheduler_kwargs")) == {"a": 1e-6, "b": [2, False], "c": "3", "d": None, "e": "max"}
    switches = {"bf16": False, "fp16": True, "tf32": False, "crf": True, "resume_from_checkpoint": "True"}
    words = {"eval_strategy": "no", "save_strategy": "no", "run_name": "no", "output_dir": "1.10"}
    assert found == switches | words | {"seed": 10, "max_grad_norm": float("inf")}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_json_is_read_as_json(options, encoding, ensure_ascii):
    settings = {"run_name": "a/😀\x85\u2028\x7f é", "learning_rate": 1e-7, "bf16": False}
    text = json.dumps(settings | {"negative_label": None}, indent="\t", ensure_ascii=ensure_ascii)
    assert options(text, "RUN.JSON", encoding) == settings


MISTAKES = {
    "repeated.yaml": ("seed: 1\ntask: a\nseed: 2\n", "line 3: `seed` was given on line 1"),
    "repeated.json": ('{"seed": 1,\n"task": "a",\n"se\\u0065d": 2}', "line 3: `seed` was given on line 1"),
    "nested.yaml": ("a:\n  b: 1\n  b: 2\n", "line 3: `b` was given on line 2"),
    "nested.json": ('{"a": [{"b": 1,\n"b": 2}]}', "line 2: `b` was given on line 1"),
    "deep.yaml": ("a: " + "[" * 600 + "]" * 600, "more than 32 levels"),
    "indented.yaml": ("".join(f"{' ' * n}a:\n" for n in range(40)), "more than 32 levels"),
    "deep.json": ('{"a":' * 50_000 + "1" + "}" * 50_000, "more than 32 levels"),
    "loop.yaml": ("a: &a {b: *a}\n", "alias inside its own anchor"),
    "merged-loop.yaml": ("&a {<<: *a}\n", "alias inside its own anchor"),
    "explosion.yaml": (LAUGHS.replace("x", "x" * 99), "once its aliases are written out"),
    "huge.yaml": ("# " + "a" * 2**20, "larger than 1 MB"),
    "surrogate.json": ('{"task":\n"\\ud83d"}', r"line 2: \\ud83d is no character"),
    "surrogate.yaml": ('"\\udc00": a', r"line 1: \\udc00 is no character"),
    "nul.yaml": ('data: "a\\0"', r"\\u0000 is no character"),
    "past-unicode.yaml": ('data: "\\UFFFFFFFF"', "is not valid YAML"),
    "tag.yaml": ("negative_label: !related\n", "line 1: .*in quotes"),
    "list-as-key.yaml": ("[a]: b\n", "a key must be a name"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_both_kinds_of_file_refuse_a_mistake(options, tmp_path, name):
    text, message = MISTAKES[name]
    with pytest.raises(InputError, match=message):
        options(text, name)
    with pytest.raises(InputError, match=message):
        read_study(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("max-steps: 1\nseed: 1\nmax_steps: 2\n", "run.yaml", "line 3: .*`max-steps` on line 1"),
        ("seed: 1\nmax_step: 2\n", "run.yaml", "line 2: .*did you mean --max_steps"),
        ("corpus: [[a]]\n", "run.yaml", "one plain value"),
        ('{"seed": 1,\n"task": None}', "run.json", "line 2: is not valid JSON"),
        ("- a\n", "run.yaml", "must map option names"),
    ],
)
def test_a_mistake_in_settings_is_refused(options, text, name, message):
    with pytest.raises(InputError, match=message):
        options(text, name)


def test_a_study_keeps_its_meaning_of_null_and_says_so(tmp_path, caplog):
    (tmp_path / "study.json").write_text("{tasks: [ddi], models: [a-b, a_b], options: {negative_label: NULL}}")
    assert read_study(tmp_path / "study.json").options == {"negative_label": None}
    assert 'write "NULL", in quotes' in caplog.text
