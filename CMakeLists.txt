cmake_minimum_required(VERSION 3.20.6...3.22.6 FATAL_ERROR)

project(RibLabeling)

# A placeholder until the repository has a public address; Resources/RibLabeling.json names it too.
set(EXTENSION_HOMEPAGE "https://example.org/RibLabeling")
set(EXTENSION_CONTRIBUTORS "The RibLabeling contributors")
set(EXTENSION_DESCRIPTION "Traces and numbers the ribs in chest CT and radiographs without a GPU, unfolds the rib cage, and lets you correct and export the result. Research software, not a medical device.")
set(EXTENSION_ICONURL "${EXTENSION_HOMEPAGE}/raw/main/Resources/RibLabeling.png")
set(EXTENSION_SCREENSHOTURLS "${EXTENSION_HOMEPAGE}/raw/main/docs/images/slicer-views.jpg")
set(EXTENSION_DEPENDS "PyTorch")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(RibLabeling)
add_subdirectory(RibLabelingCXR)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
