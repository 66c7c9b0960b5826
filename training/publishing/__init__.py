"""Send checkpoints and knowledge bases to the Hugging Face Hub, within their licences."""

from .upload import HubOptions as HubOptions
from .upload import HubUpload as HubUpload
from .withholding import with_knowledge as with_knowledge
