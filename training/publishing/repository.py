"""One repo on the Hub, with a clear message for each way in which reaching it fails."""

from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, HTTPError, RepositoryNotFoundError
from huggingface_hub.utils import validate_repo_id

from graftbert.data_scripts.errors import InputError

from .contents import Files


class Repository:
    def __init__(self, repo_id: str, *, token: str | None = None, revision: str | None = None) -> None:
        try:
            validate_repo_id(repo_id)
        except HFValidationError as error:
            raise InputError(
                f"{repo_id!r} is no repo id. Give NAME or OWNER/NAME, in letters, digits, `-`, `_` and `.`."
            ) from error
        token = token or get_token()
        if not token:
            raise InputError(
                "uploading needs a Hugging Face token with write access. Run `hf auth login`, or set HF_TOKEN."
            )
        self.id, self.revision, self._api = repo_id, revision, HfApi(token=token, library_name="graftbert")
        if "/" not in repo_id:
            with self._explained():
                self.id = f"{self._api.whoami()['name']}/{repo_id}"

    @property
    def url(self) -> str:
        return f"{self._api.endpoint}/{self.id}" + (f"/tree/{self.revision}" if self.revision else "")

    def is_private(self) -> bool | None:
        """What the Hub says now, or None if there is no such repo."""
        with self._explained():
            try:
                return bool(self._api.model_info(self.id).private)
            except RepositoryNotFoundError:
                return None

    def open(self, *, private: bool) -> None:
        """Create the repo and the branch unless they exist, and make sure that we may write there."""
        with self._explained():
            self._api.create_repo(self.id, private=private, exist_ok=True)
            self._api.auth_check(self.id, write=True)
            if self.revision and not self.revision.startswith("refs/pr/"):
                self._api.create_branch(self.id, branch=self.revision, exist_ok=True)

    def files(self) -> list[str]:
        with self._explained():
            return self._api.list_repo_files(self.id, revision=self.revision)

    def commit(self, files: Files, stale: list[str], message: str) -> None:
        """Add and remove in one commit, so that the repo is never half of one upload and half of another."""
        with self._explained():
            operations: list[CommitOperation] = [CommitOperationAdd(name, file) for name, file in files.items()]
            operations += map(CommitOperationDelete, stale)
            self._api.create_commit(self.id, operations, commit_message=message, revision=self.revision)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (HTTPError, OSError, RuntimeError, ValueError) as error:
            raise InputError(f"nothing was published to {self.id}: {_diagnosis(error)}") from error


def _diagnosis(error: BaseException) -> str:
    if isinstance(error, RuntimeError) and error.__cause__:  # the client wraps the failure of a large file
        error = error.__cause__
    response = getattr(error, "response", None)
    if response is None or response.status_code == 400:
        detail = " ".join(str(error).split()).rstrip(".")
        if isinstance(error, HTTPError | ConnectionError) and response is None:
            return f"the Hub could not be reached ({detail}). Check the network, and try again."
        return f"{detail}."
    said = error.server_message if isinstance(error, HfHubHTTPError) else None
    status = f"{response.status_code} {said or response.reason_phrase}".rstrip(".")
    if response.status_code == 401:
        return f"the Hub does not accept the token ({status}). Run `hf auth login`, or correct HF_TOKEN."
    if response.status_code == 429 or response.status_code >= 500:
        return f"the Hub failed ({status}). Try again later."
    return f"the Hub refused ({status}). Check that the token may write there, and that the account has room."
