*** Settings ***
Documentation       A bad frame gets an error reply and no verdict, and the next good frame works.
Resource            facehil.resource
Suite Setup         Start Recogniser    paper    people=12    photos=5
Test Template       Faulty Frames Should Be Refused


*** Test Cases ***                      FAULT                       ERROR
A corrupt byte                          corrupt byte                times=10
A byte that turns into a delimiter      byte turned to delimiter    times=10
A dropped byte                          dropped byte                times=10
A repeated byte                         repeated byte               times=10
Noise                                   noise                       times=3
Surplus bytes                           surplus bytes               oversized
A frame cut short                       cut short                   short
An oversized frame                      oversized frame             oversized
Another protocol version                other version               version
An unknown request                      unknown type                type
A shape that does not fit the data      wrong shape                 shape
An unknown variant                      unknown variant             argument
A reset in mid-frame
    [Template]    NONE
    Reset In Mid Frame Should Be Survived
