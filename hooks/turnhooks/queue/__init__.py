"""A durable queue: jobs are committed, then delivered in order per lane."""

from turnhooks.queue.model import Batch, Consumer, Job, Lane, QueuedJob, QueueFull, Tally
from turnhooks.queue.queue import Queue

__all__ = ["Batch", "Consumer", "Job", "Lane", "Queue", "QueueFull", "QueuedJob", "Tally"]
