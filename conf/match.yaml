# Join two catalogues by position: nearest within a radius, and one to one.
# The output has a row for each pair, in the order of `left`: both files' columns, then separation_arcsec.
# A column of `right` whose name `left` also has, in any letter case, gets the suffix _2.
left: ???               # file or folder
right: ???              # file or folder
output: ???             # file to write; its suffix picks the format
radius_arcsec: 2.0
left_ra: ra             # letter case does not matter
left_dec: dec
left_angle_unit: null   # deg or rad; by default what the file states, else deg
left_columns: null      # the columns to keep; by default all
right_ra: ra
right_dec: dec
right_angle_unit: null
right_columns: null
overwrite: false        # replace `output` if it exists
# How to read each file; seldom needed. The keys mean what they do in catalog=file.
left_read: {format: null, names: null, table: null, delimiter: null, decimal: null, encoding: null}
right_read: {format: null, names: null, table: null, delimiter: null, decimal: null, encoding: null}
