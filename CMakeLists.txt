cmake_minimum_required(VERSION 3.28.0...3.28.0 FATAL_ERROR)

project(CEUSPerfusion)

# The extension index reads the three addresses as text, so they can hold no variable. Until the repository is public
# they are paths within it: .ci/set_address.py then writes them out.
set(EXTENSION_HOMEPAGE "README.md")
set(EXTENSION_CATEGORY "Quantification")
set(EXTENSION_CONTRIBUTORS "The CEUSPerfusion authors")
set(EXTENSION_DESCRIPTION "Motion-corrected perfusion maps, lesion features and validated classifiers from contrast-enhanced ultrasound. Research software, not a medical device. No search for related patents has been made.")
set(EXTENSION_ICONURL "CEUSPerfusion.png")
set(EXTENSION_SCREENSHOTURLS "docs/images/maps.png")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(CEUSPerfusion)
if(BUILD_TESTING)
  add_subdirectory(Testing)
endif()

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
