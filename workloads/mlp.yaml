# A multilayer perceptron. Each layer is one kernel, and has the post-ops with a bias of its own.
version: 1
m: 512 # rows of the input
layers: [1024, 2048, 2048, 1024] # the input's width, then each layer's
dtypes: [f16, f32] # the hidden layers have the first type
post_ops: [bias, relu]
