"""The back end that runs WGSL on Vulkan, Metal or D3D12, through wgpu."""
