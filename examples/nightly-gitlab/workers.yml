# Where the jobs run. The plan and its tasks share this, and so have the same compilers.
default:
  image: $BUILD_IMAGE
  tags: [build]
