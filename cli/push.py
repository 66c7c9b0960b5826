"""`graftbert push`."""

from collections.abc import Sequence
from dataclasses import fields

from graftbert.training.core.command_line import Parser
from graftbert.training.publishing.options import HubOptions


def main(arguments: Sequence[str]) -> None:
    parser = Parser(prog="graftbert push", description="Upload a model or a knowledge base to the Hugging Face Hub.")
    parser.add_argument("path", metavar="MODEL_OR_KB", help="its folder")
    parser.add_argument("repo_id", metavar="REPO_ID", help="OWNER/NAME, or NAME in your own account")
    visibility = parser.add_mutually_exclusive_group()
    visibility.add_argument(
        "--public", dest="private", action="store_const", const=False, help="make a new repo public, not private"
    )
    visibility.add_argument("--private", action="store_const", const=True, help="refuse an existing public repo")
    for option in fields(HubOptions):
        parser.add_argument(f"--{option.name}", action="store_true", help=option.metadata["help"])
    parser.add_argument("--dry_run", action="store_true", help="check and list the files, but change nothing")
    parser.add_argument("--revision", metavar="BRANCH", help="default: main")
    options = vars(parser.parse(arguments))

    from graftbert.training.publishing.upload import push

    address = push(**options)
    if not options["dry_run"]:
        print(address)
