# Registers the tests with CTest. docs/contributing.md lists the labels.

# A test of one tier also belongs to the larger tiers.
set(default_tier default ci all)
set(ci_tier ci all)

# Adds a test whose COMMAND is a program, or a function of scripts/lib. NEEDS names fixtures. AFTER
# names tests that run first if they are selected too. Tests of a high COST, in rough seconds from
# cold caches, start first, so that no core is idle at the end.
function(add_check name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "COST;FAILS_ON" "COMMAND;LABELS;NEEDS;AFTER")
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/lib/check ${test_COMMAND}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT SAMEBITS_BUILD=${PROJECT_BINARY_DIR}
    LABELS "${test_LABELS}" FIXTURES_REQUIRED "${test_NEEDS}" DEPENDS "${test_AFTER}"
    COST "${test_COST}${cost_of_${name}}" FAIL_REGULAR_EXPRESSION "${test_FAILS_ON}" SKIP_RETURN_CODE 77)
endfunction()

# Fixtures that share a lock run one at a time, beside the tests that are ready.
function(add_fixture name lock)
  add_check(${name} COST 1000 ${ARGN})
  set_tests_properties(${name} PROPERTIES FIXTURES_SETUP ${name} RESOURCE_LOCK ${lock})
endfunction()

# Criterion succeeds when its filter selects nothing, so its count is checked.
function(add_unit_tests name filter)
  add_check(${name} COMMAND unit_tests ${filter} ${ARGN} FAILS_ON "Tested: 0 ")
endfunction()

# These tests are added by loops below, and are much slower than their neighbours.
set(cost_of_cases.matmul.gpu 60)
set(cost_of_unit.faults 50)
set(cost_of_unit.tuning 40)
set(cost_of_unit.train 30)
set(cost_of_python.launcher 20)
set(cost_of_torch.catalogue 150)
set(cost_of_torch.digests 100)
set(cost_of_torch.run 100)
set(cost_of_notebooks.files 60)
set(cost_of_notebooks.kernel 80)
foreach(name packaging.linkage packaging.wheel torch.ranks torch.real_models torch.verdicts spacy.training)
  set(cost_of_${name} 70)
endforeach()

foreach(name pytest browser peers other_versions packaging clblast linters audit nvidia595 nvidia pocl pocl5 pocl7
    intel rusticl oclgrind nehalem aarch64 notebooks)
  add_fixture(install.${name} installer COMMAND set_up_${name})
endforeach()
add_fixture(build builder COMMAND build_and_install)
add_fixture(build.torch_device builder COMMAND build_torch_device NEEDS build install.peers)

# The cases of each family, under each schedule. These compile most kernels, and no two compile the
# same one, so the tests that use many kernels wait for them and then find them in the cache.
set(properties "@(accuracy|overlap|any_conditions)/*")
file(GLOB references CONFIGURE_DEPENDS ../src/conformance/*/*.c)
foreach(path ${references})
  string(REGEX MATCH "([^/]+)/([^/]+)\\.c$" _ ${path})
  set(group ${CMAKE_MATCH_1})
  set(family ${CMAKE_MATCH_2})
  # A name that a group and a family share means the family, and GROUP/ always means the group.
  set(labels ${family} ${group}/)
  if(NOT EXISTS ${PROJECT_SOURCE_DIR}/src/conformance/${group}/${group}.c)
    list(APPEND labels ${group})
  endif()
  # FAMILY_suffix.c belongs to FAMILY, unless it has an op file of its own.
  set(owner ${family})
  while(NOT EXISTS ${PROJECT_SOURCE_DIR}/src/ops/${group}/${owner}.c AND owner MATCHES "(.+)_")
    set(owner ${CMAKE_MATCH_1})
    list(APPEND labels ${owner})
  endwhile()
  foreach(schedule cpu gpu)
    add_unit_tests(cases.${family}.${schedule} exactness/${schedule}_schedule ${family}
      LABELS ${labels} cases ${default_tier})
    list(APPEND cases cases.${family}.${schedule})
  endforeach()
  # The tiers check these properties on all families at once, where the totals are checked too.
  add_unit_tests(properties.${family} ${properties} ${family}
    LABELS ${labels} AFTER cases.${family}.cpu cases.${family}.gpu)
endforeach()

# Each other suite of Criterion is one test, except that a pass over all cases is a test of its own.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*/*.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${unit_sources})
foreach(path ${unit_sources})
  string(REGEX REPLACE ".*/([^/]+)/[^/]+$" "\\1" layer ${path})
  file(READ ${path} text)
  string(REGEX MATCHALL "\nTest\\([a-z0-9_]+,[ \n]+[a-z0-9_]+" tests "${text}")
  if(NOT tests)
    message(FATAL_ERROR "${path} has no line that begins with Test(, so CTest would leave it out.")
  endif()
  foreach(test ${tests})
    string(REGEX MATCH "\\((.+),[ \n]+(.+)" _ ${test})
    set(suite ${CMAKE_MATCH_1})
    set(name ${CMAKE_MATCH_2})
    set(labels ${suite} ${layer} unit)
    if(suite STREQUAL "rare_devices" AND name MATCHES "^(own_divide|groups_of_one|tiles_of_other_depths)$")
      # These take minutes. In CI, Intel's runtime has own-divide, and Oclgrind small groups.
      add_unit_tests(${suite}.${name} ${suite}/${name} LABELS ${suite} all COST 150)
    elseif(suite STREQUAL "rare_devices")
      add_unit_tests(${suite}.${name} ${suite}/${name} LABELS ${suite} ${ci_tier} COST 150)
    elseif(suite MATCHES "^(accuracy|overlap|any_conditions)$")
      add_unit_tests(${suite}.${name} ${suite}/${name} LABELS ${labels} ${default_tier} AFTER ${cases} COST 20)
    elseif(NOT suite STREQUAL "exactness" AND NOT TEST unit.${suite})
      add_unit_tests(unit.${suite} ${suite}/* LABELS ${labels} ${default_tier} AFTER ${cases})
    endif()
  endforeach()
endforeach()

add_check(data_sets COMMAND has_data_sets LABELS trainer ${default_tier})
add_check(released_lines COMMAND python3 scripts/check_released.py NEEDS install.pytest LABELS compat ${default_tier})
add_check(library_dependencies COMMAND links_only_opencl NEEDS build LABELS packaging ${default_tier})
foreach(program fail_each_call fail_each_clblast_call)
  add_check(${program} COMMAND using_pocl $<TARGET_FILE:${program}> NEEDS build AFTER ${cases}
    LABELS failures ${default_tier})
endforeach()
# Without a device's name the library takes another path, which ranks all devices.
add_check(fail_each_call.any_device COMMAND env -u SAMEBITS_DEVICE $<TARGET_FILE:fail_each_call>
  NEEDS build AFTER fail_each_call LABELS failures ${ci_tier})
add_check(arithmetic.soft COMMAND checks_arithmetic soft 50 NEEDS build LABELS ${ci_tier})
add_check(arithmetic.own_divide COMMAND checks_arithmetic own-divide 20 NEEDS build LABELS ${ci_tier})
add_check(demo COMMAND scripts/demo NEEDS build AFTER ${cases} LABELS demo ${ci_tier})

# Adds a test for each file of the folder, which runs with the packages of .deps/python/PACKAGES.
function(add_pytest_files folder packages)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/test_*.py)
  foreach(path ${files})
    string(REGEX REPLACE ".*/test_(${folder}_)?(.+)\\.py" "${folder}.\\2" name ${path})
    add_check(${name} COMMAND python_tests ${packages} ${path} AFTER ${cases} ${ARGN})
  endforeach()
endfunction()

set(with_torch install.peers install.other_versions install.intel install.nvidia build.torch_device)
add_pytest_files(compat test NEEDS build install.pytest LABELS compat ${default_tier})
add_pytest_files(python test NEEDS build install.pytest LABELS python ${default_tier})
add_pytest_files(browser browser NEEDS build install.browser LABELS browser ${ci_tier})
add_pytest_files(packaging test NEEDS build install.pytest install.packaging LABELS packaging ${ci_tier})
add_pytest_files(clblast test NEEDS build install.pytest install.intel install.clblast LABELS clblast ${ci_tier})
set_tests_properties(clblast.baseline PROPERTIES LABELS all COST 300)
add_pytest_files(failures peers NEEDS build.torch_device LABELS failures ${ci_tier})
add_pytest_files(torch peers NEEDS ${with_torch} AFTER fleet.intel.gpu LABELS torch ${ci_tier})
add_pytest_files(spacy peers NEEDS ${with_torch} LABELS spacy ${ci_tier})
add_pytest_files(notebooks peers NEEDS build.torch_device install.notebooks LABELS notebooks ${ci_tier})
set_tests_properties(notebooks.tools PROPERTIES LABELS "notebooks;all")
set_tests_properties(spacy.emulated PROPERTIES LABELS all FIXTURES_REQUIRED "build;install.peers;install.nehalem")
add_check(failures.every_call_of_the_command COMMAND fails_every_call_of_the_command
  NEEDS build install.pytest AFTER ${cases} LABELS all COST 300)

foreach(linter clang_format shellcheck ruff)
  add_check(lint.${linter} COMMAND lint_${linter} NEEDS install.linters LABELS lint ${ci_tier})
endforeach()
add_check(lint.mypy COMMAND lint_mypy NEEDS install.linters install.peers install.notebooks LABELS lint ${ci_tier} COST 60)
foreach(folder src tests bench)
  add_check(lint.clang_tidy.${folder} COMMAND lint_clang_tidy ${folder} NEEDS build install.linters
    LABELS lint ${ci_tier} COST 60)
endforeach()

# Adds a line of the fleet. `whole` and `brief` say which cases run in the whole fleet and in the
# brief one of CI: all, most, quick or none. `run` names the training runs, and the environment follows.
function(add_fleet_line cost platform whole brief run)
  string(REGEX REPLACE "[A-Z_]+=" "" name "${platform};${ARGN}")
  string(REPLACE ";" "." name "${name}")
  if(platform STREQUAL "pocl")
    set(after ${cases})
  endif()
  # NVIDIA's compiler ignores -w, and would print its count of warnings into the user's terminal.
  set(options NEEDS build install.${platform} AFTER ${after} COST ${cost} FAILS_ON "warnings? generated")
  set(brief_labels brief-fleet brief-${platform} ci)
  if(NOT brief STREQUAL "none" AND NOT brief STREQUAL whole)
    add_check(brief-fleet.${name} COMMAND fleet_line ${platform} ${brief} ${run} ${ARGN} ${options} LABELS ${brief_labels})
  endif()
  if(NOT brief STREQUAL whole)
    set(brief_labels)
  endif()
  add_check(fleet.${name} COMMAND fleet_line ${platform} ${whole} ${run} ${ARGN} ${options}
    LABELS fleet ${platform} all ${brief_labels})
endfunction()

set(cpu SAMEBITS_SCHEDULE=cpu)
set(gpu SAMEBITS_SCHEDULE=gpu)
add_fleet_line(999 aarch64   quick none  tiny ${cpu})
add_fleet_line(999 nehalem   quick none  tiny ${cpu})
add_fleet_line(200 rusticl   most  quick tiny ${cpu})
add_fleet_line(200 rusticl   quick none  tiny ${gpu})
add_fleet_line(120 oclgrind  quick quick tiny ${gpu} SAMEBITS_GROUP_SIZE=16)
add_fleet_line(50  oclgrind  quick quick tiny ${cpu})
add_fleet_line(50  oclgrind  quick none  tiny ${cpu} SAMEBITS_LANES=8)
add_fleet_line(100 nvidia    all   all   demo ${gpu})
add_fleet_line(40  nvidia    quick quick tiny SAMEBITS_ARITHMETIC=soft)
add_fleet_line(40  nvidia    quick none  tiny SAMEBITS_ARITHMETIC=own-divide)
add_fleet_line(100 nvidia595 all   none  demo ${gpu})
add_fleet_line(60  intel     all   all   demo ${gpu})
add_fleet_line(60  intel     all   quick demo ${cpu})
add_fleet_line(110 pocl7     all   quick demo ${gpu} POCL_WORK_GROUP_SPECIALIZATION=1)
add_fleet_line(70  pocl7     all   quick demo ${cpu} POCL_WORK_GROUP_SPECIALIZATION=1)
add_fleet_line(110 pocl5     all   none  demo ${gpu})
add_fleet_line(70  pocl5     all   none  demo ${cpu})
add_fleet_line(110 pocl      all   none  demo ${gpu} SAMEBITS_GROUP_SIZE=64)
add_fleet_line(70  pocl      all   none  demo ${cpu} SAMEBITS_LANES=4)
add_fleet_line(10  pocl      all   all   demo ${gpu})
add_fleet_line(10  pocl      all   all   demo ${cpu})

set(on_nvidia NEEDS build install.nvidia LABELS fleet nvidia brief-fleet brief-nvidia ${ci_tier})
add_check(nvidia.emulator COMMAND with_nvidia $<TARGET_FILE:emulated_gpu_tests> ${on_nvidia})
add_check(nvidia.huge_launches COMMAND with_nvidia $<TARGET_FILE:library_on_nvidia_tests> ${on_nvidia})
add_check(nvidia.planted_fault COMMAND finds_fault_in_ptx ${on_nvidia})
add_check(nvidia.pytorch COMMAND trains_pytorch_on_nvidia NEEDS build.torch_device install.nvidia LABELS all COST 200)

# The audit finds the PTX of the fleet's lines in the emulator's cache.
set(for_audit NEEDS build install.audit AFTER fleet.nvidia.gpu COST 200)
add_check(audit COMMAND scripts/audit ${for_audit} LABELS audit all)
add_check(brief-audit COMMAND scripts/audit --brief ${for_audit} LABELS brief-audit ci)
add_check(certify COMMAND certifies NEEDS build.torch_device LABELS certify all)
add_check(harden COMMAND scripts/harden NEEDS build LABELS harden all)
# The first has a time limit, and the second installs packages and uses every core.
set_tests_properties(certify harden PROPERTIES RUN_SERIAL ON)
