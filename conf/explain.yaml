# Explain one galaxy's redshift: its PDF, what each band contributed, and its nearest training galaxies.
#
#   photoz explain run=runs/gama row=0
#   photoz explain run=runs/gama input=survey.fits id=1237648720693755918
#
# Columns of `input` mean what they meant in training; any catalog.* key changes that.
defaults:
  - _self_
  - catalog: file

run: ???          # a run's folder, or a model saved from Python
id: null          # the galaxy's id, or
row: null         # its row, counted from 0
input: null       # the file that holds it; by default the run's test rows
neighbors: 10
output: null      # the figure, written as both .png and .pdf; by default a new file here, named after the galaxy
overwrite: false
trusted: []       # third-party types that the saved model may hold
