cmake_minimum_required(VERSION 3.20)
project(par3d_ros)

foreach(package ament_cmake ament_cmake_python rosidl_default_generators action_msgs geometry_msgs std_msgs)
  find_package(${package} REQUIRED)
endforeach()

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Grasp.msg msg/Target.msg msg/Result.msg action/Perceive.action
  DEPENDENCIES action_msgs geometry_msgs std_msgs)

install(PROGRAMS scripts/par3d-node scripts/par3d-demo DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

option(PAR3D_INSTALL_PYTHON "Install the Python sources, which pip does for itself" ON)
if(PAR3D_INSTALL_PYTHON)
  # The generated interfaces already make a Python package of this name, so add to it.
  file(GLOB modules CONFIGURE_DEPENDS par3d_ros/*.py)
  install(FILES ${modules} DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME})
  install(DIRECTORY par3d_model training/par3d_training DESTINATION ${PYTHON_INSTALL_DIR}
    PATTERN __pycache__ EXCLUDE)
  install(PROGRAMS scripts/par3d scripts/par3d-node scripts/par3d-demo scripts/par3d-train DESTINATION bin)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
