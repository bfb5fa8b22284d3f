"""What users have said about themselves, and which of it still holds. No storage, no models."""

from turnkeep.profile.extraction import EXTRACTOR_VERSION, extract
from turnkeep.profile.fact import Fact
from turnkeep.profile.ledger import Profile
from turnkeep.profile.llm import LlmExtractor
from turnkeep.profile.timing import asks_about_the_past
from turnkeep.profile.wording import gist

__all__ = [
    "EXTRACTOR_VERSION",
    "Fact",
    "LlmExtractor",
    "Profile",
    "asks_about_the_past",
    "extract",
    "gist",
]
