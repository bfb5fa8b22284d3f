"""Upstash Redis, over REST."""
