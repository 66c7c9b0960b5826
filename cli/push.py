"""`graftbert push`."""

from collections.abc import Sequence

from graftbert.training.core.command_line import Parser


def main(arguments: Sequence[str]) -> None:
    parser = Parser(prog="graftbert push", description="Upload a model or a knowledge base to the Hugging Face Hub.")
    parser.add_argument("path", metavar="MODEL_OR_KB", help="its folder")
    parser.add_argument("repo_id", metavar="REPO_ID", help="OWNER/NAME, or NAME in your own account")
    visibility = parser.add_mutually_exclusive_group()
    visibility.add_argument(
        "--public", dest="private", action="store_const", const=False, help="make a new repo public, not private"
    )
    visibility.add_argument("--private", action="store_const", const=True, help="refuse an existing public repo")
    for name, purpose in {
        "without_knowledge": "publish the weights alone; a licence holder runs `graftbert knowledge attach`",
        "override_licence_guard": "publish restricted content in a public repo, because you have the right to",
        "overwrite_repo_files": "replace the repo's card and model files even if GraftBERT did not write them",
        "dry_run": "check the upload and list its files, but change nothing",
    }.items():
        parser.add_argument(f"--{name}", action="store_true", help=purpose)
    parser.add_argument("--revision", metavar="BRANCH", help="default: main")
    options = vars(parser.parse(arguments))

    from graftbert.training.publishing.upload import push

    address = push(**options)
    if not options["dry_run"]:
        print(address)
