*** Settings ***
Documentation       What every suite of this project starts from.
Library             FaceHil


*** Variables ***
${TARGET}           renode
${REPORTS}          ${CURDIR}/../reports
${FIRMWARE_DIR}     ${CURDIR}/../firmware
