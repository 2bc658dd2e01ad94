# Chi-square fitting of kcorrect's galaxy templates. Needs catalog.filters, and catalog.ab_offsets for Vega bands.
_target_: photoz.models.template.TemplateFit
redshifts: 150     # grid points across the training redshifts
mixing_steps: 5    # the five templates are mixed in shares of 1 / this: 5 gives 126 mixtures
error_floor: 0.03  # magnitudes, added in quadrature to each error
inputs: photometry

space:
  mixing_steps: [3, 5, 7]
  error_floor: [0.01, 0.02, 0.03, 0.05, 0.1]
