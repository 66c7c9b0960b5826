# El Boukkouri et al. (2022)
method: node2vec
matching: exact
