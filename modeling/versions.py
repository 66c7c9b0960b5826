"""Importing this refuses a transformers that is too old, before a missing name can give a puzzling error."""

import transformers
from packaging.version import Version

OLDEST_TRANSFORMERS = "5.17"

if Version(transformers.__version__).release < Version(OLDEST_TRANSFORMERS).release:
    raise ImportError(
        f"This GraftBERT model needs transformers {OLDEST_TRANSFORMERS} or later, and {transformers.__version__} is "
        f'installed. Run: pip install --upgrade "transformers>={OLDEST_TRANSFORMERS}"'
    )
