# Show a catalogue's columns, ranges and suspected missing-value marks, and draft its settings.
# The draft is a guess from names and values: check it, keep it, and train with the command that is printed.
input: ???                # file or folder
dir: photoz_conf          # the draft is written to DIR/catalog/NAME.yaml
name: null                # by default from the file's name
rows: 200000              # how many rows to look at, from the start
overwrite: false          # replace an earlier draft, and any edits to it
# How to read the file; seldom needed. The keys mean what they do in catalog=file.
catalog: {format: null, names: null, table: null, delimiter: null, decimal: null, encoding: null}
