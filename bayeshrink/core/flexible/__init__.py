"""The formula as the centre of a richer model. Equations: docs/flexible.md.

`inputs` chooses the terms to work on, and `added` makes bends, products and a kernel of them. `fit`
gives those to the engine with a learned noise, and blends the result with plain ridge. `findings`
says which of it all the rows support.
"""
