"""From a query's text to an answer. A query flows one way, and `pipeline` runs the steps:

1. `analysis` works out which stored words count as each word of the query.
2. A Searcher (`lexical`, `hybrid`, or the caller's own) finds candidates.
3. `scoring` applies the `signals` to them. `entities` then scores whole entities.
4. `selection` keeps the hits that are worth their tokens.
5. `rendering` fits those into the answer's budget.
"""
