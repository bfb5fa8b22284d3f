"""Adapters that translate the types of an SDK or a framework into a turn."""
