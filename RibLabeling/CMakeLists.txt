set(MODULE_NAME RibLabeling)

# Slicer ships only the files that are named here, so the two packages are listed by pattern.
file(GLOB_RECURSE package_scripts RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS
  RibLabelingLib/*.py
  riblabel/*.py
  )
file(GLOB_RECURSE package_data RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS
  riblabel/*.json
  riblabel/*.pt
  )

slicerMacroBuildScriptedModule(
  NAME ${MODULE_NAME}
  SCRIPTS ${MODULE_NAME}.py ${package_scripts}
  RESOURCES Resources/Icons/${MODULE_NAME}.png ${package_data}
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT ${MODULE_NAME}.py)
endif()
