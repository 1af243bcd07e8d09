"""The discernibility matrix and the reducts of a table.

An *entry* is the set of attributes on which two rows differ: a row of the binary matrix. A reduct
is a minimal set of attributes that meets every entry. In Python a set of attributes is an int. In
kernels a list of entries is an array `[word, entry]`, so that loops along the list vectorize.
"""
