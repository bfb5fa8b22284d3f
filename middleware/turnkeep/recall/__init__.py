"""From a message to the block: what is asked, waited for, cached and given up on."""

from turnkeep.recall.recaller import Recall, Recaller

__all__ = ["Recall", "Recaller"]
