# A polynomial in the magnitudes, fitted by least squares.
_target_: photoz.models.polynomial.Polynomial
degree: 2
ridge: 1.0
inputs: magnitudes

space:
  degree: [1, 2, 3]
  ridge: [0.1, 1.0, 10.0, 100.0]
