_target_: indoor
sites: test # the sites of the test paths; or all, or a list of ids
