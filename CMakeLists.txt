cmake_minimum_required(VERSION 3.20)
project(par3d_ros)

set(interfaces action_msgs builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(package ament_cmake ament_cmake_python rosidl_default_generators ${interfaces})
  find_package(${package} REQUIRED)
endforeach()

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Grasp.msg msg/Source.msg msg/Target.msg msg/Result.msg action/Perceive.action
  DEPENDENCIES ${interfaces})

install(PROGRAMS scripts/par3d-node scripts/par3d-demo DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY launch config examples DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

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
