"""From findings to tables, a chart and the docs page."""
