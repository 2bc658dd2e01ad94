# Estimate redshifts for every row of a catalogue.
#
#   photoz predict run=runs/gama input=survey.fits output=redshifts.parquet
#
# Columns mean what they meant in training; any catalog.* key changes that.
defaults:
  - _self_
  - catalog: file

run: ???          # a run's folder, or a model saved from Python
input: ???
output: ???       # .parquet, .fits or .csv; .hdf5 is a qp file of full PDFs
overwrite: false
trusted: []       # third-party types that the saved model may hold
