"""Compare strategies and heads on labelled pictures, with a simulated teacher."""
