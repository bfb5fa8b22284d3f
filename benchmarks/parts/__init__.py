"""One module for each part. Each has `measure(effort)`, which gives its findings."""
