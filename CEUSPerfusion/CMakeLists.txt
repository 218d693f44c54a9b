# Slicer ships only the files that it is given, by relative path.
file(GLOB_RECURSE package_scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  ceus_perfusion/*.py
  )
file(GLOB_RECURSE package_resources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  Resources/*.png
  Resources/*.txt
  ceus_perfusion/*.html
  ceus_perfusion/*.json
  )

slicerMacroBuildScriptedModule(
  NAME CEUSPerfusion
  SCRIPTS CEUSPerfusion.py ${package_scripts}
  RESOURCES ${package_resources}
  WITH_GENERIC_TESTS
  )
