# Draw a catalogue: its sky map and mask, PCA and UMAP embeddings, and the distributions of its features.
#
#   photoz explore                            the built-in sample
#   photoz explore catalog=2mpz catalog.path=2mpz.fits catalog.mask=mask.fits output=figures
#
# It shows the rows that training would keep. UMAP compiles for a while on its first use; umap_rows=0 leaves it out.
defaults:
  - _self_
  - catalog: sdss_2mass

output: runs/explore_${now:%Y-%m-%d_%H-%M-%S}  # the folder for the figures, each as .png and .pdf
overwrite: false    # replace figures that are already there
sample_rows: 50000  # the sky map counts every row; the other figures take a random sample of this many
umap_rows: 5000     # of those, the rows that UMAP embeds
seed: 0             # of the samples and UMAP
