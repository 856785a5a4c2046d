# fatscope_check(<target> [EXPECT <target-list>...] [GPUS <gpu>...] [POLICY <file>]
#                [ARGS <argument>...] [TEST])
#
# Fails the build, or with TEST a CTest, when <target> lacks code for the GPU architectures that
# CMake was asked to build it for. The build target or test is named <target>-fatscope.
# Set FATSCOPE_EXECUTABLE if the program is not on PATH.
#
# Copy this file into your project. The build runs it again, as a script, to do the check.

if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "Fatscope.cmake needs CMake 3.20 or newer")
endif()
cmake_policy(VERSION 3.20...4.1)

function(fatscope_check name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "TEST" "POLICY" "EXPECT;GPUS;ARGS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "fatscope_check(${name}): unknown argument: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  foreach(keyword EXPECT GPUS POLICY)
    if(keyword IN_LIST ARGN AND "${arg_${keyword}}" STREQUAL "")
      message(FATAL_ERROR "fatscope_check(${name}): ${keyword} is empty; was a variable unset?")
    endif()
  endforeach()
  _fatscope_find_files("${name}" target files)
  find_program(FATSCOPE_EXECUTABLE fatscope DOC "The fatscope program")
  if(NOT FATSCOPE_EXECUTABLE)
    message(FATAL_ERROR "fatscope_check(${name}): install fatscope, or set FATSCOPE_EXECUTABLE")
  endif()

  set(folder "${CMAKE_BINARY_DIR}/CMakeFiles/fatscope/${target}/$<CONFIG>")
  set(policy "")
  if(DEFINED arg_POLICY)
    cmake_path(ABSOLUTE_PATH arg_POLICY OUTPUT_VARIABLE policy)
  endif()
  if(NOT DEFINED arg_EXPECT)
    # At the very end, so that properties and sources added after this call count too.
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==]
      CALL _fatscope_record_target [==[${target}]==] [==[${folder}]==])")
  endif()

  set(settings "${folder}/test-${arg_TEST}.cmake")
  _fatscope_write("${settings}" "${target}"
    FATSCOPE_EXECUTABLE target files policy arg_EXPECT arg_GPUS arg_ARGS)
  set(command
    "${CMAKE_COMMAND}" "-DFATSCOPE_SETTINGS=${settings}" -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
  if(arg_TEST)
    add_test(NAME "${target}-fatscope" COMMAND ${command})
    return()
  endif()

  # Not POST_BUILD: there a failure either deletes the binary or is forgotten by the next build.
  set(inputs "${files}" "${settings}" ${policy} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
  if(IS_ABSOLUTE "${FATSCOPE_EXECUTABLE}")
    list(APPEND inputs "${FATSCOPE_EXECUTABLE}")
  endif()
  add_custom_command(OUTPUT "${folder}/passed"
    COMMAND ${command}
    COMMAND "${CMAKE_COMMAND}" -E touch "${folder}/passed"
    DEPENDS "${target}" ${inputs}
    COMMENT "Checking the GPU code in ${target}"
    VERBATIM)
  add_custom_target("${target}-fatscope" ALL DEPENDS "${folder}/passed")
endfunction()

function(_fatscope_find_files name out_target out_files)
  if(NOT TARGET "${name}")
    message(FATAL_ERROR "fatscope_check(${name}): there is no such target")
  endif()
  get_target_property(target "${name}" ALIASED_TARGET)
  if(NOT target)
    set(target "${name}")
  endif()
  get_target_property(type "${target}" TYPE)
  get_target_property(imported "${target}" IMPORTED)
  if(imported OR NOT type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE|OBJECT)_LIBRARY)$")
    message(FATAL_ERROR "fatscope_check(${name}): not a program or library that this project builds")
  elseif(type STREQUAL "OBJECT_LIBRARY")
    set(${out_files} "$<TARGET_OBJECTS:${target}>" PARENT_SCOPE)
  else()
    set(${out_files} "$<TARGET_FILE:${target}>" PARENT_SCOPE)
  endif()
  set(${out_target} "${target}" PARENT_SCOPE)
endfunction()

# Hands the named variables to the script, with their generator expressions evaluated.
function(_fatscope_write _file _target)
  set(_script "")
  foreach(_variable IN LISTS ARGN)
    string(APPEND _script "set(${_variable} [==[${${_variable}}]==])\n")
  endforeach()
  file(GENERATE OUTPUT "${_file}" CONTENT "${_script}" TARGET "${_target}")
endfunction()

# Records every place where a target's architectures may be named.
function(_fatscope_record_target target folder)
  get_target_property(directory "${target}" SOURCE_DIR)
  get_property(sources TARGET "${target}" PROPERTY SOURCES)
  set(languages "")
  foreach(source IN LISTS sources)
    if(source MATCHES "\\.cu>")
      list(APPEND languages CUDA)
    elseif(source MATCHES "\\.hip>")
      list(APPEND languages HIP)
    elseif(NOT source MATCHES "[<>]")
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${directory}")
      get_property(language SOURCE "${source}" TARGET_DIRECTORY "${target}" PROPERTY LANGUAGE)
      list(APPEND languages ${language})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES languages)

  set(variables GPU_TARGETS AMDGPU_TARGETS ACPP_TARGETS HIPSYCL_TARGETS
    CMAKE_C_FLAGS CMAKE_CXX_FLAGS CMAKE_CUDA_FLAGS CMAKE_HIP_FLAGS)
  foreach(variable IN LISTS variables)
    get_directory_property(${variable} DIRECTORY "${directory}" DEFINITION ${variable})
  endforeach()
  foreach(language CUDA HIP)
    set(architectures "")
    get_directory_property(enabled DIRECTORY "${directory}"
      DEFINITION CMAKE_${language}_COMPILER_LOADED)
    if(enabled)
      get_property(architectures TARGET "${target}" PROPERTY ${language}_ARCHITECTURES)
    endif()
    if(architectures MATCHES "^(all|all-major|native)$")
      _fatscope_resolve("${target}" "${directory}" ${language} ${architectures} architectures)
    endif()
    set(${language}_ARCHITECTURES "${architectures}")
  endforeach()
  _fatscope_write("${folder}/target.cmake" "${target}"
    languages CUDA_ARCHITECTURES HIP_ARCHITECTURES ${variables})

  # These include what linked targets such as hip::device add, and differ by language.
  set(flags "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},COMPILE_FLAGS>>")
  set(options "$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>")
  _fatscope_write("${folder}/$<COMPILE_LANGUAGE>.cmake" "${target}" flags options)
endfunction()

# Turns all, all-major or native into the list that the compiler is given or makes of it.
function(_fatscope_resolve target directory language value out)
  get_directory_property(compiler DIRECTORY "${directory}" DEFINITION CMAKE_${language}_COMPILER)
  get_directory_property(id DIRECTORY "${directory}" DEFINITION CMAKE_${language}_COMPILER_ID)
  if(id STREQUAL "NVIDIA" AND NOT value STREQUAL "native")
    # nvcc expands these itself, and CMake's table is wrong for toolkits newer than CMake.
    execute_process(COMMAND "${compiler}" --dryrun -arch=${value} --fatbin -x cu none.cu
      WORKING_DIRECTORY "${CMAKE_BINARY_DIR}" OUTPUT_VARIABLE plan ERROR_VARIABLE plan)
    string(REGEX MATCHALL "(kind=(elf|ptx),sm=|profile=(sm|compute)_)[0-9]+" resolved "${plan}")
    list(TRANSFORM resolved REPLACE "^(kind=elf,sm=|profile=sm_)(.+)$" "\\2-real")
    list(TRANSFORM resolved REPLACE "^(kind=ptx,sm=|profile=compute_)(.+)$" "\\2-virtual")
  else()
    string(TOUPPER "${value}" suffix)
    string(REPLACE "-" "_" suffix "${suffix}")
    get_directory_property(resolved DIRECTORY "${directory}"
      DEFINITION CMAKE_${language}_ARCHITECTURES_${suffix})
  endif()
  if(NOT resolved MATCHES "^[0-9]")
    message(SEND_ERROR "fatscope_check(${target}): ${language}_ARCHITECTURES is `${value}`, and "
      "CMake cannot tell what that means on this machine. List the architectures, or pass EXPECT.")
  endif()
  set(${out} "${resolved}" PARENT_SCOPE)
endfunction()

# The rest runs at build time.

macro(_fatscope_add_argument option value)
  string(REPLACE ";" "\\;" _value "${value}")
  list(APPEND arguments "${option}=${_value}")
endmacro()

# The options, among all that one language is compiled with, that choose GPU targets.
function(_fatscope_target_options folder language out)
  include("${folder}/${language}.cmake" OPTIONAL)
  separate_arguments(words NATIVE_COMMAND "${CMAKE_${language}_FLAGS} ${flags}")
  foreach(option IN LISTS options)
    if(option MATCHES "^SHELL:(.*)")
      separate_arguments(option UNIX_COMMAND "${CMAKE_MATCH_1}")
    endif()
    list(APPEND words "${option}")
  endforeach()

  set(names "(no-)?(offload|cuda-gpu)-arch|amdgpu-target|(fsycl|acpp|hipsycl)-targets|Xs")
  if(language MATCHES "CUDA|HIP")
    string(APPEND names "|gencode|generate-code|arch|gpu-architecture|code|gpu-code")
  endif()
  set(chosen "")
  set(is_value FALSE)
  foreach(word IN LISTS words)
    if(word MATCHES "^--?(${names})$|^-Xsycl-target-backend")
      set(is_value TRUE)
    elseif(is_value OR word MATCHES "^--?(${names})=|^-fsycl$")
      set(is_value FALSE)
    else()
      continue()
    endif()
    string(APPEND chosen " ${word}")
  endforeach()
  string(STRIP "${chosen}" chosen)
  set(${out} "${chosen}" PARENT_SCOPE)
endfunction()

function(_fatscope_expectations folder out)
  include("${folder}/target.cmake")
  set(arguments "")
  foreach(language IN LISTS languages)
    if(${language}_ARCHITECTURES)
      _fatscope_add_argument(--expect "${language}_ARCHITECTURES=${${language}_ARCHITECTURES}")
    endif()
    _fatscope_target_options("${folder}" ${language} chosen)
    if(NOT chosen STREQUAL "")
      _fatscope_add_argument(--expect "${chosen}")
    endif()
  endforeach()
  # A wrapper such as hipcc or acpp chooses the targets, or the GPU code comes from other targets.
  foreach(variable GPU_TARGETS AMDGPU_TARGETS ACPP_TARGETS HIPSYCL_TARGETS
      CUDA_ARCHITECTURES HIP_ARCHITECTURES)
    if(arguments STREQUAL "" AND ${variable})
      _fatscope_add_argument(--expect "${variable}=${${variable}}")
    endif()
  endforeach()
  set(${out} "${arguments}" PARENT_SCOPE)
endfunction()

function(_fatscope_run settings)
  include("${settings}")
  set(arguments "")
  if(arg_EXPECT STREQUAL "")
    cmake_path(GET settings PARENT_PATH folder)
    _fatscope_expectations("${folder}" arguments)
  else()
    _fatscope_add_argument(--expect "${arg_EXPECT}")
  endif()
  if("${arguments}${arg_GPUS}${policy}" STREQUAL "")
    message(FATAL_ERROR "fatscope_check(${target}): no property, option or variable names its GPU "
      "architectures. Pass EXPECT, GPUS or POLICY.")
  endif()
  foreach(gpu IN LISTS arg_GPUS)
    _fatscope_add_argument(--gpu "${gpu}")
  endforeach()
  if(policy STREQUAL "")
    list(APPEND arguments --no-policy)
  else()
    _fatscope_add_argument(--policy "${policy}")
  endif()

  set(paths "")
  foreach(file IN LISTS files)
    file(RELATIVE_PATH path "${CMAKE_CURRENT_BINARY_DIR}" "${file}")
    list(APPEND paths "${path}")
  endforeach()
  execute_process(COMMAND "${FATSCOPE_EXECUTABLE}" check ${arguments} ${arg_ARGS} -- ${paths}
    RESULT_VARIABLE status)
  if(NOT status MATCHES "^[0-9]+$")
    message(FATAL_ERROR "fatscope_check(${target}): cannot run ${FATSCOPE_EXECUTABLE}: ${status}")
  elseif(NOT status EQUAL 0)
    message(FATAL_ERROR "fatscope_check(${target}) failed")
  endif()
endfunction()

if(CMAKE_SCRIPT_MODE_FILE AND DEFINED FATSCOPE_SETTINGS)
  _fatscope_run("${FATSCOPE_SETTINGS}")
endif()
