# The product of `a[m,k]` and `b[k,n]`, with optional post-ops.
version: 1
sizes: [4096, 4096, 4096] # m, n, k
dtypes: [f16, f32] # inputs, output
