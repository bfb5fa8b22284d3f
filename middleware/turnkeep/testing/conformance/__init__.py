"""One suite for every provider, ours or yours."""
