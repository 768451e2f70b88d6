# Stands in for `vivado -mode batch -source SCRIPT`. It knows Vivado's commands by name, checks the
# files and ports that they are given, and copies the two reports from the folder $STAND_IN.

set added {}
set pins {}

proc contents {path} {
    set channel [open $path]
    try {read $channel} finally {close $channel}
}
proc note {line} {
    set channel [open $::env(STAND_IN)/calls.txt a]
    puts $channel $line
    close $channel
}
proc option {name arguments} {
    if {$name in $arguments} {lindex $arguments [lsearch -exact $arguments $name]+1}
}
proc top_ports {} {
    regexp {module hwnn_top\((.*?)\);} [contents hwnn_top.v] -> ports
    string map {, " "} $ports
}

proc create_project {args} {note "part [option -part $args]"}
proc add_files {path} {
    contents $path
    lappend ::added $path
    note "read $path"
}
proc read_xdc {path} {
    add_files $path
    uplevel #0 [list source $path]
}
proc get_ports {name} {
    if {$name ni [top_ports]} {error "ERROR: the top level has no port $name"}
    return $name
}
proc set_property {name value target} {dict set ::pins $target $name $value}
proc create_clock {args} {note "clock [lindex $args end] [option -period $args]"}
proc synth_design {args} {
    set core [contents [lsearch -inline $::added *hwnn_core.v]]
    foreach {_ name} [regexp -all -inline {\$readmemh\("([^"]+)"} $core] {
        if {$name ni $::added || ![file exists $name]} {error "ERROR: no init file $name"}
    }
    foreach port [top_ports] {
        note "pin [dict get $::pins $port LOC] [dict get $::pins $port IOSTANDARD]"
    }
}
proc report_utilization {args} {
    file copy -force $::env(STAND_IN)/utilization.rpt [option -file $args]
}
proc report_timing_summary {args} {
    if {"-file" in $args} {file copy -force $::env(STAND_IN)/timing.rpt [option -file $args]}
}
proc get_timing_paths {check} {return $check}
proc get_property {name check} {
    regexp {\n +(-?\d\S*) +\S+ +\S+ +\S+ +(\S+)} [contents $::env(STAND_IN)/timing.rpt] -> setup hold
    dict get [list -setup $setup -hold $hold] $check
}
proc write_bitstream {args} {file copy hwnn_top.v [lindex $args end]}
proc quit {} {exit 0}

foreach name {
    current_design get_cells get_iobanks get_pins opt_design phys_opt_design place_design
    report_clock_utilization report_control_sets report_drc report_io report_methodology
    report_power report_route_status route_design set_msg_config write_cfgmem write_checkpoint
} {
    proc $name {args} {}
}

source [option -source $argv]
