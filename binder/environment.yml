# Binder has no GPU, so kernels run on lavapipe, Mesa's Vulkan driver for processors. It comes from conda-forge
# because the builds in older Linux distributions end every loop after 65,535 passes.
name: cubenb
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - mesa-lavapipe>=25
  - libvulkan-loader
  - jupyterlab>=4.2
  - matplotlib-base>=3.9
  - numpy>=2.1
