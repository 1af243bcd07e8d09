"""The measures of binary problems, in which the guarantees for hypotheses are stated."""
