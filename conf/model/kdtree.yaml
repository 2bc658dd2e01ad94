# Equal-count cells in feature space, with a polynomial in each.
_target_: photoz.models.kdtree.KDTree
cell_rows: 500  # the fewest rows in a cell
degree: 2
ridge: 1000.0   # draws each cell's polynomial toward the one fitted to all rows

space:
  cell_rows: [125, 250, 500, 1000, 2000, 4000]
  degree: [1, 2]
  ridge: [10.0, 100.0, 1000.0, 10000.0]
