# Reductions along rows with the work around them, such as a softmax or a norm.
version: 1
extends: amdgpu/generic
accepts: rows
