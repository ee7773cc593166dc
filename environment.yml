name: tessera
channels:
  - conda-forge
dependencies:
  - cmake>=3.25
  - ninja
  - ccache
  - glslang=16.6
  - spirv-tools=2026.4
  - libvulkan-headers=1.4.341
  - libvulkan-loader=1.4.341
  - mesa-lavapipe=26.2
  - vulkan-validation-layers
  - vulkan-memory-allocator
  - eigen
  - xxhash
  - cli11
  - nlohmann_json
  - gtest
  - libopencv=*=headless*
  - clang-tools=22
  - clang-22  # the built-in headers that clang-tidy needs, and libFuzzer
  - python=3.12
  - numpy
  - ruff
  - mypy
  - pytest
  - pip
  - pip:
      - ncnn
