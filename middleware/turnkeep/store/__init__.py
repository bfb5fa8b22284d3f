"""The store behind `Local` and `Postgres`.

An exchange is kept as given, and cut into notes: passages of each message, and facts about the
user. A process ranks a scope's notes from an index in memory, which follows the database.

    provider    the contract, on the library's loop
    tables      portable SQL; `backlog` is the workers', and `schema` is what differs by database
    engine      one process's parts, put together; `searcher` answers a recall
    notes       exchange -> notes; `words` turns text into search terms
    index       one scope in memory; `postings` is its keyword half, and `cache` holds many
    ranking     weighs each note's `signals`; `selection` shares the budget with the profile
    scrubbing   forgotten text, out of the file's bytes
    worker      runs the background work: `backfill` of vectors, `distilling`, and upkeep

Only `engine` and what it imports need numpy. It loads on first use, off the caller's thread.
"""
