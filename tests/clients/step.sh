#!/bin/sh
# One step of the workflow that every engine runs: step.sh NAME [INPUT...]
# It writes NAME.txt. $SCENARIO says whether the step "square" succeeds, fails or hangs.
set -eu
name=$1
shift
case $name/$SCENARIO in
square/fail) exit 3 ;;
square/hang)
    echo $$ >hanging.pid
    exec sleep 600
    ;;
numbers/*) seq 10 ;;
square/*) awk '{ print $1 * $1 }' "$@" ;;
double/*) awk '{ print 2 * $1 }' "$@" ;;
total/*) awk '{ sum += $1 } END { print sum }' "$@" ;;
esac >"$name.txt"
echo "$name $LSB_JOBID" >>steps.log
