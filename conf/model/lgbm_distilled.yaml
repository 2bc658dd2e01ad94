# LightGBM taught by pdfnet's ensemble on synthetic galaxies. The saved model is trees alone.
_target_: photoz.models.distilled.DistilledLightGBM
n_estimators: 800
learning_rate: 0.1
num_leaves: 63
min_child_samples: 5
colsample_bytree: 0.3
effort: 1.0           # multiplies the ensemble's steps and the synthetic galaxies
teacher_device: auto  # for the ensemble: a CUDA GPU when there is one; or cpu, or cuda
device: cpu           # for the trees: or gpu (OpenCL) or cuda, if LightGBM was built with them
n_jobs: null          # threads; null uses all

space:
  n_estimators: [400, 800, 1600]
  learning_rate: [0.06, 0.1, 0.15]
  num_leaves: [31, 63, 127]
